"""The procedure of causalASCEND: tests of independence, and the votes of witnesses."""
