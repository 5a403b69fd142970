format_version: 1
command: qa
data: q.jsonl
model:
  temperature: 0.0
  max_tokens: 2048
  batch_size: 1
  constrained: false
  _target_: tablehand.agent.models.openai_chat.OpenAIModel
  base_url: http://127.0.0.1:44013/v1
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
out: qa-0.1.0
fingerprints:
  data: 810678f328d296d8
  training: null
