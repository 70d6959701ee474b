"""From a table of counts to topics and their shares."""
