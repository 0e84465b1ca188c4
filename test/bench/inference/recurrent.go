package main

func init() {
	for _, mixture := range []string{"nemotron3-nano", "nemotron3-super", "granite4-tiny"} {
		addShape(mixture+"-q4_k_m", true)
	}
	addShape("lfm2-1.2b-q4_k_m", false)
}
