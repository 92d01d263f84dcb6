"""Find the words that two sources share, for `chart_proposals`."""
