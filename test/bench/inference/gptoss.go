package main

func init() {
	addShape("gpt-oss-mxfp4", true)
	addShape("ministral3-q4_k_m", false)
}
