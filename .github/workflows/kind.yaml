name: kind

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: kind-${{ github.ref }}
  cancel-in-progress: true

jobs:
  cluster:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - name: Make room for the images
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - name: Install Prometheus
        run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends prometheus
      - run: scripts/test cluster --durations 10
      - run: scripts/test cluster-s3
