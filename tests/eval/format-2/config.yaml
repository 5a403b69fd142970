format_version: 2
command: eval
fingerprints:
  prompt: 6e5e08e1f70e4bcf
  agent_source: 09ac6339ab1afb38
  first_scene: f3db238d1b9be98f
out: format-2
perception: state
views: 4
noise: 0.0
marks: null
resolution: 500
wrist_view: false
earlier_images: 0
prompt:
  name: op
  template: null
  ask_first: false
n_shots: 0
example_images: false
images: true
chat_history: false
actions_per_turn: null
model:
  max_tokens: 1024
  temperature: 0.0
  _target_: none
  batch_size: 1
  constrained: false
agent:
  _target_: dab.Dab
suite: spatial
original: null
task: null
viewpoint: original
rules: strict
max_steps: 15
split: test
seed: 0
control: none
video: none
workers: 1
episodes: 48
indexes: '3'
shards: 1
shard: null
