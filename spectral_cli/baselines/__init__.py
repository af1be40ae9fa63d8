"""The methods that spectral clustering is compared with."""
