"""What every chart is built from: its layout, axes, encodings, words and style."""
