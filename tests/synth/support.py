"""Files as scanners and labs write them."""

from functools import cache
from types import SimpleNamespace

import av
import numpy as np
import pydicom
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

import rtinv
from bench import phantom
from rtinv.model import BUNDLED_SAMPLE

PATIENT = "Secret^Patient"
FPS = 25


@cache
def speaker():
    """A phantom that says the bundled sample: its posture is a function of what the model hears."""
    heard = rtinv.load().invert(BUNDLED_SAMPLE, lookahead_ms=20)[2 :: 100 // FPS]
    signals = np.c_[heard.tongue[:, 10, 0], heard.tongue[:, 35, 1], -heard.parts["jaw"][:, 6, 1]]
    postures = phantom.within_reach(signals)
    return SimpleNamespace(postures=postures, movie=phantom.movie_of(postures), scan=phantom.Scan.of(postures, 10, 3.0))


def contours_of(postures):
    advance, height, jaw = postures.T[..., None]
    arc = np.linspace(np.pi, 0, 20)
    tongue = np.stack([6 + 7 * advance + 26 * np.cos(arc), -20 + 5 * height - jaw + 19 * np.sin(arc)], axis=-1)
    edge, still = np.array([[42.0, 0], [50, 0]]), np.zeros((len(postures), 1, 1))
    return {
        "tongue": tongue,
        "upper_lip": edge + [0, 1] * (jaw[..., None] - 5),
        "lower_lip": edge + [0, 1] * (-5 * jaw[..., None] - 15),
        "velum": still + np.array([[-20.0, 8], [-26, 2]]),
    }


def write_video(path, frames, codec):
    with av.open(str(path), "w") as container:
        options = {"crf": "5"} if codec == "h264" else {}
        stream = container.add_stream(codec, FPS, options, width=frames.shape[2], height=frames.shape[1])
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.astype(np.uint8), "gray")))
        container.mux(stream.encode())


def write_dicom(folder, images, lefts_mm, spacing=(2.0, 3.0), tags=lambda number: {}):
    """Sagittal images that face left, in files whose names are in no order."""
    folder.mkdir(parents=True, exist_ok=True)
    series = generate_uid()
    for number, (image, left_mm) in enumerate(zip(images, lefts_mm, strict=True)):
        file = pydicom.Dataset()
        file.file_meta = pydicom.FileMetaDataset()
        file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        file.set_pixel_data(np.ascontiguousarray(image, np.uint16), "MONOCHROME2", 16)
        file.update(
            {
                "SOPClassUID": MRImageStorage,
                "Modality": "MR",
                "PatientName": PATIENT,
                "SeriesDescription": PATIENT,
                "SeriesInstanceUID": series,
                "InstanceNumber": number + 1,
                "PixelSpacing": list(spacing),
                "ImageOrientationPatient": [0, 1, 0, 0, 0, -1],
                "ImagePositionPatient": [float(left_mm), -90, 90],
            }
            | tags(number)
        )
        file.save_as(folder / f"IM{series[-6:]}{number * 37 % 1009}", enforce_file_format=True)
