- id: archspec-check
  name: archspec check
  description: Check neural network specs for errors and warnings.
  entry: archspec check --quiet --strict
  language: python
  files: (^|/)architectures/.*\.ya?ml$
