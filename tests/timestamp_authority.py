"""An RFC 3161 authority of our own: `openssl ts` behind a loopback server."""

import hashlib
import subprocess
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

from asn1crypto import core, tsp
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

PEM = serialization.Encoding.PEM
ALWAYS = (2001, 2099)
CONFIG = """\
[tsa]
default_tsa = ours
[ours]
serial = serial
signer_cert = leaf.pem
signer_key = leaf.key
signer_digest = {digest}
default_policy = 1.2.3.4
digests = sha1, sha256, sha512
ess_cert_id_alg = {ess}
accuracy = secs:{accuracy}
"""


def certificate(name, key, issuer, years, ca):
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    issuer_name, issuer_key = (issuer[0].subject, issuer[1]) if issuer else (subject, key)
    start, end = (datetime(year, 1, 1, tzinfo=UTC) for year in years)
    builder = x509.CertificateBuilder(
        issuer_name, subject, key.public_key(), x509.random_serial_number(), start, end
    ).add_extension(x509.BasicConstraints(ca, None), critical=True)
    if not ca:
        usage = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.TIME_STAMPING])
        builder = builder.add_extension(usage, critical=True)
    return builder.sign(issuer_key, hashes.SHA256()), key


class Authority:
    """Every one has the same names, so that only keys tell them apart."""

    def __init__(self, folder, kind="ec", middle=None, leaf=ALWAYS, root=ALWAYS, **settings):
        def key():
            if kind == "rsa":
                return rsa.generate_private_key(65537, 2048)
            return ec.generate_private_key(ec.SECP256R1())

        folder.mkdir(exist_ok=True)
        self.folder, self.root = folder, folder / "root.pem"
        chain = [certificate("Test root", key(), None, root, ca=True)]
        if middle:
            chain.append(certificate("Test intermediate", key(), chain[0], middle, ca=True))
        signer, self.key = certificate("Test authority", key(), chain[-1], leaf, ca=False)
        self.root.write_bytes(chain[0][0].public_bytes(PEM))
        (folder / "chain.pem").write_bytes(b"".join(each.public_bytes(PEM) for each, _ in chain))
        (folder / "leaf.pem").write_bytes(signer.public_bytes(PEM))
        form = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        (folder / "leaf.key").write_bytes(self.key.private_bytes(PEM, *form))
        (folder / "serial").write_text("01\n")
        settings = {"digest": "sha256", "ess": "sha256", "accuracy": 1} | settings
        (folder / "tsa.cnf").write_text(CONFIG.format(**settings))

    def openssl(self, *arguments, check=True):
        command = ["openssl", "ts", *map(str, arguments)]
        return subprocess.run(command, cwd=self.folder, capture_output=True, check=check)

    def reply(self, query, chain=True):
        (self.folder / "query").write_bytes(query)
        carried = ["-chain", "chain.pem"] if chain else []
        return self.openssl("-reply", "-config", "tsa.cnf", "-queryfile", "query", *carried).stdout

    def token(self, message, algorithm="sha256", chain=True):
        digest = hashlib.new(algorithm, message).hexdigest()
        query = self.openssl("-query", "-digest", digest, f"-{algorithm}", "-cert").stdout
        return self.reply(query, chain)

    def dated(self, token, time):
        """The token as an EC authority would have made it at `time`. OpenSSL has only one clock."""
        reply = tsp.TimeStampResp.load(token)
        signed = reply["time_stamp_token"]["content"]
        info = tsp.TSTInfo.load(bytes(signed["encap_content_info"]["content"]))
        info["gen_time"] = datetime.fromisoformat(time)
        body, signer = info.dump(force=True), signed["signer_infos"][0]
        signed["encap_content_info"]["content"] = core.ParsableOctetString(body)
        for attribute in signer["signed_attrs"]:
            if attribute["type"].native == "message_digest":
                attribute["values"] = [hashlib.sha256(body).digest()]
        attributes = b"\x31" + signer["signed_attrs"].dump(force=True)[1:]
        signer["signature"] = self.key.sign(attributes, ec.ECDSA(hashes.SHA256()))
        return reply.dump()

    def accepts(self, token, data, *options):
        arguments = ["-verify", "-in", token, "-data", data, "-CAfile", self.root, *options]
        return self.openssl(*arguments, check=False).returncode == 0


@contextmanager
def serving(answer):
    """`answer(query)` gives the body, or a status, headers and body. Yields the URL and queries."""
    queries = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            queries.append(self.rfile.read(int(self.headers["Content-Length"])))
            reply = answer(queries[-1])
            status, headers, body = (200, {}, reply) if isinstance(reply, bytes) else reply
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.005])
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", queries
        finally:
            server.shutdown()
            thread.join()
