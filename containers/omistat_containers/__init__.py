"""AnnData and MuData in and out. No statistics live here."""
