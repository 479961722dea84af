"""The paper's grouping: sentence vectors, HDBSCAN's clusters and the UMAP picture."""
