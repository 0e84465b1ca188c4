"""Writes a picture into a folder in many forms, each beside the RGB bytes that Pillow reads from it."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

FORMS: dict[str, tuple[str, dict[str, Any]]] = {
    "rgb.png": ("RGB", {}),
    "alpha.png": ("RGBA", {}),
    "grey.png": ("LA", {}),
    "palette.png": ("P", {"transparency": 0}),
    "baseline.jpeg": ("RGB", {"quality": 95}),
    "progressive.jpeg": ("RGB", {"quality": 95, "progressive": True, "subsampling": 0}),
    "grey.jpeg": ("L", {}),
    "cmyk.jpeg": ("CMYK", {"quality": 95}),
    "lossy.webp": ("RGB", {"quality": 95}),
    "alpha.webp": ("RGBA", {"quality": 95}),
    "lossless.webp": ("RGBA", {"lossless": True}),
}


def main(folder: Path) -> None:
    y, x = np.mgrid[:90, :125]
    planes = [2 * x, 250 - 2 * y, x + y, np.minimum(255, 40 + 3 * x)]
    picture = Image.fromarray(np.stack(planes, axis=-1).astype(np.uint8))
    for name, (mode, options) in FORMS.items():
        for orientation in range(1, 9):
            path, exif = folder / f"{orientation}-{name}", Image.Exif()
            exif[0x112], exif.endian = orientation, "<>"[orientation % 2]
            source = picture if "A" in mode else picture.convert("RGB")
            source.convert(mode).save(path, exif=exif, **options)
            seen = ImageOps.exif_transpose(Image.open(path)).convert("RGBA")
            flat = Image.alpha_composite(Image.new("RGBA", seen.size, "white"), seen)
            Path(f"{path}.rgb").write_bytes(flat.convert("RGB").tobytes())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
