"""The help texts. They are plain strings, so that `--help` imports nothing heavy."""

COMMANDS = {
    "run": "Play one episode, printing each reply and each action's result",
    "eval": "Play a suite, and report success rates with intervals",
    "prompt": "Print an episode's exact prompt and save its image, with no model",
}

_EPISODE = """\
  episode=ID             an episode of the suite, by its index (default 0)
  task=NAME              the first episode of pick, stack, sort or wipe
  scene=FILE             your own scene, as JSON or YAML
"""
_SUITE = """\
  episodes=48            how many; a smaller count is a prefix of a larger
  shards=1               cut the run into this many jobs, and merge them
  shard=K                play only this one of them, from 0
  hydra/launcher=NAME    run the jobs on ray, submitit_slurm or submitit_local;
                         hydra.launcher.* are that launcher's own settings
"""
_PROMPT = """\
  suite=spatial          the suite
  split=test             train, dev or test
  seed=0                 draws other scenes
  prompt=op              op names objects by number, sip by kind
  prompt.template=FILE   your own Jinja template
  n_shots=4              worked examples in the prompt
  out=DIR                where to write (default: a new folder under runs/)
"""
_PLAY = """\
  video=all              all, failures or none
  workers=N              processes that simulate and draw (default: up to 4)

Models:
  model=hf               a transformers image-text model or adapter (the default)
    model.name=ID_OR_DIR   (default HuggingFaceTB/SmolVLM-256M-Instruct)
    model.revision=REV  model.device=auto  model.dtype=auto
    model.image_splitting=false  model.trust_remote_code=false
  model=sensenova        hf with sensenova/SenseNova-SI-1.1-Qwen3-VL-8B
  model=openai           a chat-completions server; the key is $OPENAI_API_KEY
    model.base_url=URL  model.name=NAME  model.timeout=300  model.retries=5
    model.requests_per_minute=N
  model=expert           a script that knows the answer; it is no model
  model._target_=CLASS   your own class; other model.* keys go to it
  For all of them: model.temperature=0  model.max_tokens=N  model.batch_size=N
    model.constrained=false  true holds each reply to the JSON schema

The same command with the same out resumes a run.
"""
_SETTINGS = {"run": _EPISODE + _PROMPT + _PLAY, "eval": _SUITE + _PROMPT + _PLAY, "prompt": _EPISODE + _PROMPT}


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
    return (
        f"usage: tablehand {command} [-m] [key=value ...]\n\n{COMMANDS[command]}.\n\n"
        f"Settings:\n{_SETTINGS[command]}\n"
        "-m sweeps lists of values, as in `-m prompt=op,sip`, with a subfolder of out for each run."
    )
