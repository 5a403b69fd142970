# The recipe of the shipped model, for `make model`. Each step is a tablehand command, and writes to {out}/ITS-NAME.
result: finish
steps:
  # Nearly all plans come without the prompt's fixed text, which would take most of the time.
  skills-data:
    data: &data
      samples: 21000
      # Demonstrations. Each episode is simulated once, and gives a sample or several of most lessons.
      actions: 0.92
      replies: brief
      verify: false
      share_episodes: true
      instructions: 2
      rewordings: 0.4
      crowded: 0.06
      recoveries: 0.15
      bare: 0.96
      prompt: {name: op_closeups, ask_first: true, ask_yaw: true, close_up_size: 128, overview_size: 128}
      suites:
        {eb_base: 23, eb_spatial: 27, spatial: 12, varied: 6, base: 3, common_sense: 4, complex: 2, visual: 3,
         precise: 8, arrange: 9, household: 3}
      viewpoints: {original: 6, camera: 1, robot: 1}
      tasks: {stack: 1.2, sort: 0.8, wipe: 1.2, place: 1.5, push: 1.2, decline: 1.6}
      # In % of the episodes.
      lessons: {op_closeups: 100, close_up: 100, op: 18, surveying: 26, sip: 10, locating: 26, restating: 60, comparing: 70}
      taught_in:
        op: eb_spatial+eb_base+spatial+varied
        sip: eb_spatial+eb_base+spatial+varied
        surveying: eb_spatial+eb_base+spatial+varied
        locating: eb_spatial+eb_base+spatial+varied
        comparing: precise+eb_spatial+spatial
      # Spatial questions, with more of the kinds that a model of this size can learn.
      reasoning: brief
      selection: {per_scene: 24, per_set: 6}
      weights:
        {layout: 2, left_or_right: 2, nearer_to_camera: 2, nearer_to_object: 1.5, outline_from_above: 1.5, count: 1.5,
         larger_object: 2, object_size: 0.4, object_distance: 0.4, camera_distance: 0.4, camera_motion: 0.3,
         camera_turn: 0.5, correspondence: 0.5, first_to_appear: 0.3, route: 0.3, imagined_view: 0.5}
  skills:
    train:
      <<: &training {rank: 24, vision_layers: 4, tokens_per_pass: 8000, compile: true, validation: 0, cache: none}
      data: "{out}/skills-data"
      model: {max_image_size: 512}
      batch_size: 20
      learning_rate: 1.5e-3
      # By then the form of a reply is learnt, and what the model sees is the weak part.
      stop_after: 460
  # Three quarters of these samples are close-ups, and more of the plans have the whole prompt.
  sight-data:
    data:
      <<: *data
      samples: 27000
      seed: 1
      actions: 0.98
      bare: 0.85
      recoveries: 0.2
      tasks: {stack: 1.2, sort: 0.9, wipe: 1.4, place: 1.5, push: 1.2, decline: 1.6}
      lessons: {close_up: 100, op_closeups: 16, restating: 13, comparing: 12, sip: 2.6, op: 2}
      taught_in:
        op: eb_spatial+spatial+varied
        sip: eb_spatial+spatial+varied
        comparing: precise+eb_spatial+spatial
  sight:
    train:
      <<: *training
      data: "{out}/sight-data"
      model: {name: "{out}/skills"}
      batch_size: 44
      learning_rate: 1.2e-3
  # The suites that are hard to put in words or to plan, and the tasks whose moves take arithmetic.
  words-data:
    data:
      <<: *data
      samples: 14000
      seed: 2
      actions: 1
      bare: 0.97
      rewordings: 0.5
      suites:
        {eb_base: 14, eb_spatial: 16, spatial: 6, varied: 6, base: 2, common_sense: 10, complex: 3, visual: 9,
         precise: 14, arrange: 17, household: 3}
      tasks: {stack: 1.2, sort: 1.2, wipe: 1.6, place: 1.5, push: 1.2, decline: 1.2}
      lessons: {close_up: 100, restating: 100, comparing: 100, op_closeups: 55}
      taught_in: {comparing: precise+eb_spatial+spatial+visual+varied}
  words:
    train:
      <<: *training
      data: "{out}/words-data"
      model: {name: "{out}/sight"}
      batch_size: 30
      learning_rate: 1.0e-3
  # What stands at each place of the whole picture. At half the size, four times as many pictures fit into the time.
  picture-data:
    data:
      <<: *data
      samples: 23000
      seed: 3
      actions: 1
      bare: 0.98
      suites:
        {eb_spatial: 28, spatial: 22, arrange: 28, precise: 11, eb_base: 9, visual: 5, common_sense: 5, complex: 1,
         household: 1}
      tasks: {pick: 1.3, stack: 1.5, sort: 0.6, wipe: 1.2, place: 2.5, push: 2.5}
      lessons:
        {locating: 100, moving: 100, comparing: 100, naming: 70, close_up: 15, op: 12, restating: 12, op_closeups: 7,
         sip: 3}
      taught_in:
        locating: &simple eb_spatial+spatial
        naming: *simple
        op: *simple
        sip: *simple
        comparing: precise
  picture:
    train:
      <<: *training
      data: "{out}/picture-data"
      model: {name: "{out}/words", max_image_size: 256}
      batch_size: 40
      learning_rate: 1.0e-3
  # Mostly plans, a third of them with the whole prompt, at a lower rate.
  finish-data:
    data:
      <<: *data
      samples: 6600
      seed: 4
      actions: 1
      bare: 0.67
      suites:
        {eb_base: 22, eb_spatial: 22, spatial: 12, visual: 12, precise: 7, arrange: 7, common_sense: 5, base: 4,
         varied: 4, complex: 3, household: 2}
      viewpoints: {original: 12, camera: 1, robot: 1}
      tasks: {pick: 0.8, stack: 1.3, sort: 1, wipe: 1.3, place: 2, push: 0.7, decline: 1.2}
      lessons: {close_up: 100, moving: 100, comparing: 60, op_closeups: 55, restating: 55, sip: 28, op: 22}
      taught_in: {op: *simple, sip: *simple, comparing: precise}
  finish:
    train:
      <<: *training
      data: "{out}/finish-data"
      model: {name: "{out}/picture"}
      batch_size: 32
      learning_rate: 6.0e-4
