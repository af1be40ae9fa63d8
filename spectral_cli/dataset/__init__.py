"""From the columns of an input to the features of its rows."""
