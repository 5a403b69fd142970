format_version: 1
command: qa
fingerprints:
  data: 810678f328d296d8
  training: null
out: qa-0.2.0
data: q.jsonl
model:
  max_tokens: 2048
  temperature: 0.0
  _target_: tablehand.agent.models.openai_chat.OpenAIModel
  batch_size: 1
  constrained: false
  base_url: http://127.0.0.1:36533/v1
  name: scripted
  timeout: 300.0
  retries: 0
  requests_per_minute: null
samples: null
images: true
circular: false
perception: none
marks: null
views: null
seed: 0
