# Judges every merge request by its base's checks. It needs no agent and no token.
devgate-check:
  # An image with git, your project's toolchain and devgate.
  image: YOUR_IMAGE
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    # With the base checked out, the merge request's own devgate.toml sets nothing.
    - git checkout --quiet --detach "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - devgate check --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --head "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}"
