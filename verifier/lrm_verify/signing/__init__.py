"""Signatures in OpenSSH's SSHSIG format, the keys that make them, and whom a reviewer trusts."""

from lrm_verify.signing.check import NAMESPACE, Signer, check_signatures
from lrm_verify.signing.keys import PublicKey
from lrm_verify.signing.private import SigningKey, load_key
from lrm_verify.signing.secrets import scan_secrets
from lrm_verify.signing.sshsig import verify_signature
from lrm_verify.signing.trust import Trust, load_trust

__all__ = [
    "NAMESPACE",
    "PublicKey",
    "Signer",
    "SigningKey",
    "Trust",
    "check_signatures",
    "load_key",
    "load_trust",
    "scan_secrets",
    "verify_signature",
]
