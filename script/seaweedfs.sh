# shellcheck shell=bash
# Where script/setup puts SeaweedFS, the S3 server of the tests, and script/s3 finds it.

SEAWEEDFS_VERSION=4.18
SEAWEEDFS=${XDG_CACHE_HOME:-$HOME/.cache}/qa/seaweedfs

has_seaweedfs() {
  [[ -x $SEAWEEDFS/bin/weed ]]
}
