parupudi:
  type: article
  title: Systematic Diagnosis of Brittle Reasoning in Large Language Models
  author: Parupudi, V. S. Raghuram
  date: 2025
  serial-number: {arxiv: "2510.08595"}
  parent: {type: periodical, title: "arXiv:2510.08595"}
hdbscan:
  type: article
  title: Density-based clustering based on hierarchical density estimates
  author: ["Campello, Ricardo J. G. B.", "Moulavi, Davoud", "Sander, Joerg"]
  date: 2013
  page-range: 160-172
  parent: {type: proceedings, title: Advances in Knowledge Discovery and Data Mining}
westfall:
  type: book
  title: Resampling-Based Multiple Testing
  author: ["Westfall, Peter H.", "Young, S. Stanley"]
  date: 1993
  publisher: Wiley
freedman:
  type: article
  title: A nonstochastic interpretation of reported significance levels
  author: ["Freedman, David", "Lane, David"]
  date: 1983
  page-range: 292-298
  parent: {type: periodical, title: Journal of Business & Economic Statistics, volume: 1, issue: 4}
umap:
  type: article
  title: "UMAP: Uniform Manifold Approximation and Projection for Dimension Reduction"
  author: ["McInnes, Leland", "Healy, John", "Melville, James"]
  date: 2018
  parent: {type: periodical, title: "arXiv:1802.03426"}
