# conda env create -f environment.yml, from this folder. pyproject.toml lists the dependencies.
name: ucanny
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.15
  - pip
  - pip:
      - --editable .[formats]
