"""Writes through each API server by itself, and prints the second of each success.

usage: writer.py ADDRESS...   (with certificate.pem and key.pem in the working directory)
"""

import http.client
import json
import os
import ssl
import sys
import threading
import time

PATH = "/api/v1/namespaces/default/configmaps/written"

tls = ssl.create_default_context(cafile="/etc/kubernetes/pki/ca.crt")
tls.load_cert_chain("certificate.pem", "key.pem")


def write(address, delay):
    connection = http.client.HTTPSConnection(address, 6443, timeout=2, context=tls)
    time.sleep(delay)
    while not os.path.exists("stop"):
        try:
            patch = json.dumps({"data": {"at": str(time.time())}})
            connection.request(
                "PATCH", PATH, patch, {"Content-Type": "application/merge-patch+json"}
            )
            reply = connection.getresponse()
            reply.read()
            if reply.status == 200:
                os.write(1, b"%d\n" % time.time())
        except (OSError, http.client.HTTPException):
            connection.close()
        time.sleep(0.4)


# Two for each, since a write that is under way as etcd's leader changes hangs until its timeout.
for number, address in enumerate(sys.argv[1:] * 2):
    threading.Thread(target=write, args=(address, number * 0.07)).start()
