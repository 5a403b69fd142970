"""The help texts. They are plain strings, so that `--help` imports nothing heavy."""

COMMANDS = {
    "run": "Play one episode, printing each reply and each action's result",
    "eval": "Play a suite, and report success rates with intervals",
    "prompt": "Print an episode's exact prompt and save its image, with no model",
    "compare": "Compare runs: paired statistics, the causes of losses, and a report",
    "video": "Draw stored episodes again: side by side, in a grid, or as key frames",
    "data": "Build spatial questions and action demonstrations to train or test on",
    "train": "Fine-tune a model",
    "qa": "Score a model on a file of questions",
    "scene": "Describe the objects in RGB-D images of a real table, and ask about them",
    "export": "Write runs in the layout of EmbodiedBench's results",
}

_EPISODE = """\
  episode=ID             an episode of the suite, by its index (default 0)
  task=NAME              the first episode of pick, stack, sort or wipe
  scene=FILE             your own scene, as JSON or YAML
  instruction=TEXT       your own words for it, which leave the episode unjudged
    judge=false            true judges them by the scene's goals all the same
"""
_DEMO = """\
  plans=N                end after this many (default: no limit, or 1 for your own
                         unjudged instruction)
  window=false           true also plays it in a PyBullet window, given a display
"""
_RUNS = "  RUN                    a folder from `tablehand eval` or `run`, or a sweep's\n"
_COMPARE = """\
  tasks=all              or count only some, as in pick+stack
"""
_VIDEO = """\
  episode=ID             or several, as in 0-3 or 2+7+9, for a grid
  out=FILE               .mp4 or .gif; .png, .jpg or .pdf for a strip of key frames
  size=W or WxH          of the whole file, in pixels (default: 500 for each picture)
  camera=front           front, side or orbit
  caption=action         action, reasoning or none
  columns=N              of the grid (default: one for each run)
  speed=1  fps=N         (default: 24, or 12 for a GIF)
  frames=5               in a strip
  workers=N              processes that draw (default: up to 4)
"""
_SUITE = """\
  episodes=48            how many; a smaller count is a prefix of a larger
  task=NAME              only episodes of pick, stack, sort or wipe
  indexes=LIST           only these, as in 0-3+17
  shards=1               cut the run into this many jobs, and merge them
  shard=K                play only this one of them, from 0
  hydra/launcher=NAME    run the jobs on ray, submitit_slurm or submitit_local;
                         hydra.launcher.* are that launcher's own settings
"""
_PROMPT = """\
  suite=spatial          base, common_sense, complex, visual, precise, or your own
                         task's FILE.py; eval also takes all
  original=DIR           play EmbodiedBench's stored episodes, from its data folder
  viewpoint=original     front is nearer the robot; camera: nearer the viewer; robot: all
                         as the robot sees it (or as the model was trained)
  rules=strict           a wrong placement loses; under original it can be undone (the
                         default for stored episodes, scene files and task files)
  max_steps=15           actions in an episode
  split=test             train, dev or test
  seed=0                 draws other scenes
  prompt=NAME            op names objects by number, and sip by kind; op_closeups adds
                         a close-up of each to op, and gr3d its size and yaw
                         (default: op, or as the model was trained)
  prompt.ask_first=false true asks about each close-up, and plans from the answers
  prompt.template=FILE   your own Jinja template
  n_shots=4              worked examples in the prompt (or as the model was trained)
  control=none           blank_images, other_image, shuffled_list, opposite or
                         reworded; join several with +
  perception=state       rgbd finds the objects with depth cameras, not in the simulator
    views=4  noise=0       how many cameras; 1 is a typical sensor's noise
  marks=boxes            ids (the default of gr3d), none, cameras or description
  resolution=500  images=true  wrist_view=false  earlier_images=0  example_images=false
  chat_history=false     true sends earlier turns as messages of their own
  actions_per_turn=N     carry out no more of a plan before looking again
"""
_PLAY = """\
  video=all              all, failures or none
  workers=N              processes that simulate and draw (default: up to 4)
"""
_OUT = "  out=DIR                where to write (default: a new folder under runs/)\n"
_DATA = """\
  samples=N              how many (default: 2000, or all that your scenes give)
  split=train            train, dev or test; no scene is in two
  seed=0                 draws other scenes and questions
  scenes=FILE            your own annotated scenes, in place of the simulator's
  image_size=N           the longest side in pixels (default: 256, or as yours are)
  depth=false            true adds each image's depth and camera, for qa perception=rgbd
  weights.NAME=1         multiplies the share of a kind of question or a capability
  reasoning=none         a trace before each answer: brief, grid, procedural or model
  actions=0              the share of samples that are the expert's plans
    recoveries=0.3         the share of those that follow a plan that went wrong
    rewordings=0           the share with the instruction in other words
    replies=full           or brief, for a small model
    bare=false             true leaves out the prompt's fixed text
    lessons.NAME=W         a mix of op, sip, op_closeups and the drills close_up,
                           naming, listing, heights, restating and comparing
                           (default: prompt alone)
    tasks.NAME=1           multiplies a task's share of the plans
    suite=spatial  viewpoint=original  rules=strict
    prompt=op  prompt.ask_first=false  prompt.template=FILE  n_shots=0
  workers=N              processes that simulate and draw (default: up to 4)
  selection.min_size=0.003         an object's least share of the image
  selection.min_visibility=0.6     the least share of its box that shows
  selection.max_pitch=65           degrees that a camera may look up or down
  selection.max_yaw=120            degrees from the scene's typical direction
  selection.min_association=0.03   what two images must share to be linked
  selection.max_association=0.8    above this, two like views are too easy
  selection.min_frames=4           of a video (the paper has 16)
  selection.margin=12              degrees between a direction and a sector's edge
  selection.per_set=16  selection.per_scene=40   the most questions
"""
_TRAIN = """\
  data=DIR               from `tablehand data`, or any .jsonl file of that form
  preset=cpu             cpu or published; it sets the defaults below
  method=lora            lora (with rank=16) or full
  train_vision=false     whether the vision tower learns too
  optimizer=auto         muon for lora and adamw for full
  learning_rate=1.5e-3  warmup=0.03  weight_decay=0  batch_size=8  epochs=1  seed=0
  tokens_per_pass=288    a batch is accumulated over passes of about this size
  gradient_checkpointing=false
  samples=N              train on the first N only
  capabilities=all       or some of MM+SR+PT+MR+CR+action+general
  images=true            false trains on the text alone
  max_length=8192        in tokens; too_long=refuse or skip says what to do past it
  validation=64          samples held out; validations=5 times they are scored
  save_every=20          steps between the states that a stopped training resumes from
  cache=auto             a folder for the frozen tower's features, or none
  qa=DATA                score the result on these questions; a sweep becomes a study
    circular=false
"""
_QA = """\
  DATA                   a folder from `tablehand data`, or a .jsonl file of that form;
                         to sweep several, -m data=A,B
  samples=N              ask the first N only
  images=true            false is the control: the same questions with no image
  circular=false         true also asks each choice with its options rotated
  perception=none        rgbd adds the scene's description, from the images' depth
    marks=ids              none, cameras or description
    views=N                analyse only the first N images of a question
  seed=0                 for a model.temperature above 0
"""
_SCENE = """\
  CAPTURE                a folder of NAME-color.png and NAME-depth.png with their
                         cameras, one such image, or a reconstruction's .npz
  frames=A+B             use only these of the folder's views
  depth_unit=auto        m, cm, mm, or the metres in one unit
  known_height=CM        sets the scale from the tallest object's height
    known_at=COLUMN,ROW    or from that of the object at this pixel of the first view
  segmenter=auto         builtin, masks (NAME-mask.png; auto takes them if they are
                         there), or a transformers segmentation model's ID or folder
  marks=ids              none, cameras or description
  question=TEXT          ask a model about the scene
"""
_LOCAL_MODELS = """
Models:
  model=tuned            SmolVLM-256M with our adapter: the default for episodes
  model=hf               a transformers image-text model or adapter: the default for
                         data, train, qa and scene, and wherever model.name is given
    model.name=ID_OR_DIR   (default HuggingFaceTB/SmolVLM-256M-Instruct)
    model.revision=REV  model.device=auto  model.dtype=auto  model.trust_remote_code=false
    model.image_splitting=false  model.enlarge_images=true  model.max_image_size=N
    (the last three default to what the model was trained with)
  model=sensenova        hf with sensenova/SenseNova-SI-1.1-Qwen3-VL-8B
"""
_OTHER_MODELS = """\
  model=openai           a chat-completions server; the key is $OPENAI_API_KEY
    model.base_url=URL  model.name=NAME  model.timeout=300  model.retries=5
    model.requests_per_minute=N
  model._target_=CLASS   your own class; other model.* keys go to it
"""
_SCRIPTS = """\
  model=expert           a script that knows the answer; it is no model, nor are:
  model=guess  model=central  model=exhaustive   the expert's moves for objects chosen
                         by lot, for those in the middle, and for each in turn
  model=random  model=copy   random actions, and the prompt's first example
"""
_SAMPLING = "  For its replies: model.temperature=0  model.max_tokens=N  model.batch_size=N\n"
_CONSTRAINED = "    model.constrained=false  true holds each reply to the JSON schema\n"
_RESUME = """
The same command with the same out resumes.
`--config-dir RUN --config-name config out=NEW` takes a stored run's settings.
"""
_PLAYERS = _PLAY + _LOCAL_MODELS + _OTHER_MODELS + _SCRIPTS + _SAMPLING + _CONSTRAINED + _RESUME
_ANSWERERS = _OUT + _LOCAL_MODELS + _OTHER_MODELS + _SAMPLING + _RESUME
_SETTINGS = {
    "run": _EPISODE + _DEMO + _PROMPT + _OUT + _PLAYERS,
    "eval": _SUITE + _PROMPT + _OUT + _PLAYERS,
    "prompt": _EPISODE + _PROMPT + _OUT,
    "compare": _RUNS + _COMPARE + _OUT,
    "video": _RUNS + _VIDEO,
    "data": _DATA + _ANSWERERS.replace("Models:", "Models, for reasoning=model:"),
    "train": _TRAIN + _OUT + _LOCAL_MODELS + _SAMPLING + _RESUME,
    "qa": _QA + _ANSWERERS,
    "scene": _SCENE + _OUT + _LOCAL_MODELS + _OTHER_MODELS + _SAMPLING,
    "export": _RUNS + _OUT,
}
_SWEEPS = {"data": "reasoning=none,grid", "train": "samples=500,1000", "qa": "images=true,false", "scene": "frames=a,b"}


def overview() -> str:
    commands = "".join(f"  {name:<8} {job}\n" for name, job in COMMANDS.items())
    return (
        "usage: tablehand COMMAND [-m] [key=value ...]\n\n"
        "Put a vision-language model in control of a simulated Franka Panda.\n\n"
        f"Commands:\n{commands}\n"
        "Try: tablehand run model=expert task=stack\n"
        "`tablehand COMMAND --help` lists the settings; `tablehand --version` prints the version."
    )


def command_help(command: str) -> str:
    if command in ("compare", "video", "export"):
        usage = f"usage: tablehand {command} RUN... [key=value ...]"
        return f"{usage}\n\n{COMMANDS[command]}.\n\nSettings:\n{_SETTINGS[command]}".rstrip()
    path, sweep = {"qa": " DATA", "scene": " CAPTURE"}.get(command, ""), _SWEEPS.get(command, "prompt=op,sip")
    return (
        f"usage: tablehand {command}{path} [-m] [key=value ...]\n\n{COMMANDS[command]}.\n\n"
        f"Settings:\n{_SETTINGS[command]}\n"
        f"-m sweeps lists of values, as in `-m {sweep}`, with a subfolder of out for each run."
    )
