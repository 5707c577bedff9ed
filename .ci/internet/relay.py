"""An iroh relay, set up as the manual says, with a certificate from an authority of its own."""

from harness import PROGRAMS, SCRATCH, Process, shell, wait

SERVER = "198.51.100.1"
URL = f"https://{SERVER}"
FLAGS = ["--relay", URL, "--trust", "ca.pem"]


def start(namespace=None):
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    shell(f"""
        {request} -subj /CN=authority -keyout ca.key -out ca.pem
        {request} -subj /CN=relay -keyout relay.key -out relay.pem -CA ca.pem -CAkey ca.key \\
            -addext subjectAltName=IP:{SERVER} -addext basicConstraints=CA:FALSE""")
    (SCRATCH / "relay.toml").write_text(f"""
        http_bind_addr = "{SERVER}:80"
        enable_quic_addr_discovery = true
        enable_metrics = false
        [tls]
        cert_mode = "Reloading"
        manual_cert_path = "relay.pem"
        manual_key_path = "relay.key"
    """)
    relay = Process("relay", PROGRAMS / "iroh-relay", "--config-path", "relay.toml", namespace=namespace)
    wait("the relay starts", lambda: f"{SERVER}:443" in shell("ss -ltn", namespace))
    return relay
