"""The authors' selection of a balance, exactly as published."""
