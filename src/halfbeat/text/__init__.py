"""The canvas, the denoising loop and the text model families."""
