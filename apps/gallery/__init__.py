"""The README's pictures: example scenes, baked by the command and rendered with Cycles."""
