"""Names what a file is when it is not a .tflite model."""

_CONVERT = "convert it with tf.lite.TFLiteConverter"
_BY_FIRST_BYTES = {
    b"version https://git-lfs": "a Git LFS pointer; run `git lfs pull` to fetch the model",
    b"\x89HDF": f"a Keras HDF5 file; {_CONVERT}",
    b"\x1f\x8b": "a gzip archive; unpack it first",
}


def explain_foreign_file(data: bytes) -> str:
    if not data:
        return "the file is empty; download or export it again"
    for start, explanation in _BY_FIRST_BYTES.items():
        if data.startswith(start):
            return f"this is {explanation}"
    return "this is not a .tflite model: bytes 4 to 7 are not 'TFL3'"
