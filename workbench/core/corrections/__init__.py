"""The examiner's corrections to a page, and the page pipeline that replays them."""
