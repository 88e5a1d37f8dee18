# On a tag `vVERSION`: binaries with checksums as a release, and the image.
#
# The image is pushed as IMAGE_REGISTRY/kmolt:VERSION, where the repository variable IMAGE_REGISTRY is a host and a path.
# Without it there is no image. The login is the variable REGISTRY_USER with the secret REGISTRY_TOKEN, or else the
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
          sudo apt-get install --yes musl-tools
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
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

  images:
    needs: binaries
    if: vars.IMAGE_REGISTRY != ''
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, arch: amd64}
          - {runner: ubuntu-24.04-arm, arch: arm64}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      REGISTRY: ${{ vars.IMAGE_REGISTRY }}
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: docker build --tag "$REGISTRY/kmolt:${GITHUB_REF_NAME#v}-$ARCH" .
      - run: |
          docker login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_TOKEN"
          docker push "$REGISTRY/kmolt:${GITHUB_REF_NAME#v}-$ARCH"
        env:
          REGISTRY_USER: ${{ vars.REGISTRY_USER || github.actor }}
          REGISTRY_TOKEN: ${{ vars.REGISTRY_USER && secrets.REGISTRY_TOKEN || github.token }}

  image-index:
    needs: images
    runs-on: ubuntu-24.04
    permissions:
      packages: write
    steps:
      - run: |
          docker login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_TOKEN"
          image="$REGISTRY/kmolt:${GITHUB_REF_NAME#v}"
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
        env:
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          REGISTRY_USER: ${{ vars.REGISTRY_USER || github.actor }}
          REGISTRY_TOKEN: ${{ vars.REGISTRY_USER && secrets.REGISTRY_TOKEN || github.token }}
