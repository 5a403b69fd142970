task: pick
instruction: Put the blue star into the tray, and stand the moon on the cube.
objects:
  - {shape: star, color: blue, at: [60, 22], yaw: 20}
  - {shape: star, color: red, at: [40, 30]}
  - {shape: moon, color: yellow, at: [62, 44]}
  - {shape: cube, color: green, at: [42, 52]}
  - {shape: container, color: white, at: [52, 76]}
goals:
  - {move: 0, to: 4}
  - {move: 2, to: 3}
