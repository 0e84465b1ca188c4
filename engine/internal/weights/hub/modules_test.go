package hub

import "testing"

func TestAnEncoderGetsOnlyTheModulesThatItLists(t *testing.T) {
	m := newMock(t, map[string]string{
		"config.json": `{"model_type": "bert", "hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2,
			"num_hidden_layers": 1, "vocab_size": 32, "max_position_embeddings": 16, "type_vocab_size": 2}`,
		"modules.json": `[{"path": "", "type": "models.Transformer"}, {"path": "1_Pooling", "type": "models.Pooling"},
			{"path": "2_Dense", "type": "models.Dense"}, {"path": "3_Normalize", "type": "models.Normalize"}]`,
		"1_Pooling/config.json": `{"pooling_mode_mean_tokens": true}`,
		"2_Dense/config.json":   `{"in_features": 64, "out_features": 32, "bias": false, "activation_function": "torch.nn.modules.linear.Identity"}`,

		"sentence_bert_config.json": "{ }", "tokenizer.json": "{}", "model.safetensors": "weights", "2_Dense/model.safetensors": "more",
		"2_Dense/pytorch_model.bin": "unused", "9_Dense/config.json": "unused", "onnx/model.onnx": "unused", "vocab.txt": "unused",
	})
	m.mustGet(model)
	m.wantDownloads("config.json", "tokenizer.json", "modules.json", "sentence_bert_config.json",
		"1_Pooling/config.json", "2_Dense/config.json", "2_Dense/model.safetensors", "model.safetensors")
}
