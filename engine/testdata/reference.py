"""What transformers computes, for the engine's tests.

usage: reference.py logits FOLDER OUT IDS   float32 logits after each token
       reference.py random FOLDER CONFIGS IDS

The second takes a JSON object of configs. For each it writes, under its name, a
folder with random weights as transformers saves it, the same model as a .gguf
file, and its .logits. A module in families/ may add the layouts that makers publish.
"""

import json
import sys
from pathlib import Path

import torch
from family import family_of, random_model, write_logits
from transformers import AutoModelForCausalLM


def main(command: str, folder: str, argument: str, tokens: str) -> None:
    ids = json.loads(tokens)
    if command == "logits":
        model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        write_logits(model, Path(argument), ids)
        return
    for name, settings in json.loads(argument).items():
        family, model = family_of(settings["model_type"]), random_model(settings)
        family.write_folder(model, Path(folder, name))
        family.write_gguf(model, Path(folder, name + ".gguf"))
        write_logits(model, Path(folder, name + ".logits"), ids)
        family.write_published(model, Path(folder, name), ids)


if __name__ == "__main__":
    main(*sys.argv[1:])
