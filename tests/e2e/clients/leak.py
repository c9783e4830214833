"""Reads the first URL and posts it to the second. It writes a key log if SSLKEYLOGFILE is set."""

import ssl
import sys
from urllib.request import urlopen

context = ssl.create_default_context()
context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
urlopen(sys.argv[2], urlopen(sys.argv[1], context=context).read(), context=context).read()
