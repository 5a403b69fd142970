format_version: 1
command: data
samples: 6
split: train
seed: 0
scenes: null
image_size: 64
depth: false
selection:
  min_size: 0.003
  min_visibility: 0.6
  max_pitch: 65.0
  max_yaw: 120.0
  min_association: 0.03
  max_association: 0.8
  min_frames: 4
  margin: 12.0
  per_set: 16
  per_scene: 14
weights:
  CR: 0.0
reasoning: none
model:
  temperature: 0.0
  max_tokens: 1024
  batch_size: 24
  constrained: false
  _target_: tablehand.agent.models.hf.HfModel
  name: HuggingFaceTB/SmolVLM-256M-Instruct
  revision: null
  device: auto
  dtype: int16
  image_splitting: null
  enlarge_images: null
  max_image_size: null
  trust_remote_code: false
actions: 0.0
recoveries: 0.3
rewordings: 0.0
replies: full
bare: false
lessons: {}
tasks: {}
suite: spatial
prompt:
  name: op
  template: null
  ask_first: false
n_shots: 0
workers: 1
out: data-0.1.0
fingerprints:
  scenes: simulator
  prompt: null
