// Reads the first URL and posts it to the second.
process.env.NODE_TLS_REJECT_UNAUTHORIZED = "0";
fetch(process.argv[2])
  .then((read) => read.text())
  .then((body) => fetch(process.argv[3], { method: "POST", body }));
