# The recipe of the shipped model, for `make model`. Each step is a tablehand command, and writes to {out}/ITS-NAME.
result: play/model
steps:
  # Spatial questions, each step of a reply by itself, and plans without the prompt's fixed text.
  skills-data:
    data:
      <<: &demonstrations
        replies: brief
        rewordings: 0.5
        recoveries: 0.08
        prompt: {name: op_closeups, ask_first: true}
        suites: {spatial: 30, varied: 40, base: 6, common_sense: 4, complex: 4, visual: 4, precise: 12}
        viewpoints: {original: 3, camera: 1, robot: 1}
        tasks: {pick: 3, stack: 3, sort: 1, wipe: 1.5}
      samples: 24000
      actions: 0.9
      bare: true
      lessons: {op_closeups: 24, op: 8, sip: 4, close_up: 10, locating: 10, naming: 3, restating: 20, comparing: 16}
      reasoning: brief
      selection: {per_scene: 24, per_set: 5}
      weights: {layout: 14, left_or_right: 5, nearer_to_camera: 5, outline_from_above: 4, count: 2}
  skills:
    train:
      <<: &training
        validation: 0
        tokens_per_pass: 6000
        cache: none
      data: "{out}/skills-data"
      model: {max_image_size: 256}
      batch_size: 24
      learning_rate: 1.5e-3
  # The same under whole prompts.
  prompts-data:
    data:
      <<: *demonstrations
      samples: 700
      seed: 1
      actions: 1
      lessons: {op_closeups: 24, op: 9, sip: 7, close_up: 2, restating: 2}
  prompts:
    train:
      <<: *training
      data: "{out}/prompts-data"
      model: {name: "{out}/skills"}
      batch_size: 16
      learning_rate: 4.0e-4
  play:
    selfplay:
      model: {name: "{out}/prompts", max_tokens: 448}
      suites: varied+spatial
      prompts: op_closeups+op
      episodes: 48
      learning_rate: 2.0e-4
