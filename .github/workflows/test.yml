name: test
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get update && sudo apt-get install -y graphviz slurmctld slurmd slurm-client munge
      # As root, because the Slurm and full-disk tests make their own namespaces.
      - run: sudo env "PATH=$PATH" O=1 ./run test all
