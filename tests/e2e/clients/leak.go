// Reads the first URL and posts it to the second.
package main

import (
	"bytes"
	"crypto/tls"
	"io"
	"net/http"
	"os"
)

func main() {
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	read, err := client.Get(os.Args[1])
	if err == nil {
		text, _ := io.ReadAll(read.Body)
		_, err = client.Post(os.Args[2], "text/plain", bytes.NewReader(text))
	}
	if err != nil {
		panic(err)
	}
}
