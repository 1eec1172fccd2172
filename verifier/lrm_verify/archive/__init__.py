"""The bytes of a study: read once from a zip or a folder, checked, and written back."""

from lrm_verify.archive.atomic import write_atomically
from lrm_verify.archive.checksums import check_checksums, format_checksums
from lrm_verify.archive.commit import check_output, commit_seal, recover_seal
from lrm_verify.archive.load import open_archive
from lrm_verify.archive.names import CHECKSUMS, SIGNATURES
from lrm_verify.archive.snapshot import Snapshot
from lrm_verify.archive.zipread import ZipReader
from lrm_verify.archive.zipwrite import write_zip

__all__ = [
    "CHECKSUMS",
    "SIGNATURES",
    "Snapshot",
    "ZipReader",
    "check_checksums",
    "check_output",
    "commit_seal",
    "format_checksums",
    "open_archive",
    "recover_seal",
    "write_atomically",
    "write_zip",
]
