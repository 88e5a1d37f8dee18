# On a tag `vVERSION`: binaries and images with checksums, as a release.
#
# The image is also pushed as IMAGE_REGISTRY/kmolt:VERSION, where the repository variable IMAGE_REGISTRY is a host and a path.
# Without it nothing is pushed. The login is the variable REGISTRY_USER with the secret REGISTRY_TOKEN, or else the
# workflow's own, which suits GitHub's registry.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  binaries:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {runner: macos-latest, target: x86_64-apple-darwin}
          - {runner: macos-latest, target: aarch64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag is the crate's version
        run: test "$GITHUB_REF_NAME" = "v$(cargo pkgid | sed 's/.*[#@]//')"
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes buildah musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >>"$GITHUB_ENV"
      - run: rustup target add "$TARGET"
      - run: cargo build --release --locked --bin kmolt --target "$TARGET"
      - name: Pack it under both names
        run: |
          mkdir dist stage
          cp LICENSE README.md stage/
          for name in kmolt kubectl-kmolt; do
            cp "target/$TARGET/release/kmolt" "stage/$name"
            tar -czf "dist/$name-$GITHUB_REF_NAME-$TARGET.tar.gz" -C stage "$name" LICENSE README.md
          done
      - if: runner.os == 'Linux'
        run: packaging/image/build "target/$TARGET/release/kmolt" "dist/kmolt-image-$GITHUB_REF_NAME-${TARGET%%-*}.tar"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/*

  release:
    needs: binaries
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: packaging/source-hash >dist/SOURCE_HASH
      - working-directory: dist
        run: |
          sha256sum -- *.tar *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

  push-image:
    needs: binaries
    if: vars.IMAGE_REGISTRY != ''
    runs-on: ubuntu-24.04
    permissions:
      packages: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: "*-linux-*"
          merge-multiple: true
      - run: |
          buildah manifest create kmolt
          for archive in kmolt-image-*.tar; do
            buildah manifest add kmolt "oci-archive:$archive"
          done
          buildah login --username "$REGISTRY_USER" --password-stdin "${REGISTRY%%/*}" <<<"$REGISTRY_TOKEN"
          buildah manifest push --all kmolt "docker://$REGISTRY/kmolt:${GITHUB_REF_NAME#v}"
        env:
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          REGISTRY_USER: ${{ vars.REGISTRY_USER || github.actor }}
          REGISTRY_TOKEN: ${{ vars.REGISTRY_USER && secrets.REGISTRY_TOKEN || github.token }}
