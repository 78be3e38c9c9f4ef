"""Replay stores."""

from rlrun.replay.segment_tree import SegmentTree

__all__ = ["SegmentTree"]
