"""Link probabilities from propagation traces (Kimura, Saito, Nakano and Motoda)."""
