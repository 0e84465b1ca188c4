"""Fetch files with huggingface_hub, check its cache, and print the snapshot's path."""

import sys

from huggingface_hub import hf_hub_download, scan_cache_dir


def main(repo: str, files: list[str]) -> None:
    paths = [hf_hub_download(repo, name) for name in files]
    cache = scan_cache_dir()
    if cache.warnings or [r.repo_id for r in cache.repos] != [repo]:
        sys.exit(f"the cache is not sound: {cache}")
    print(paths[0].removesuffix("/" + files[0]))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
