"""Load model folders with transformers and save them again, in shards, under resaved/.

Prints the RoPE frequencies that transformers computes, a JSON line for each folder.
"""

import json
import sys
from pathlib import Path

from transformers import AutoModelForCausalLM


def main(folders: list[str]) -> None:
    for folder in folders:
        model = AutoModelForCausalLM.from_pretrained(folder)
        model.save_pretrained(Path(folder, "resaved"), max_shard_size="50KB")
        print(json.dumps(model.get_buffer("model.rotary_emb.inv_freq").tolist()))


if __name__ == "__main__":
    main(sys.argv[1:])
