"""The chart editor: `panel` has its actions, `canvas` shows the figure, and `tools` edit it."""
