package server

import "net/http"

func (s *Server) describeModel() object {
	model := object{"id": s.config.Name, "object": "model", "created": s.started.Unix(), "owned_by": "goclust"}
	if m, err := s.model(); err == nil {
		model["max_model_len"] = m.Info().Context // as in vLLM, where clients look for it
	}
	return model
}

func (s *Server) listModels(w http.ResponseWriter, _ *http.Request) error {
	return s.reply(w, http.StatusOK, object{"object": "list", "data": []object{s.describeModel()}})
}

func (s *Server) showModel(w http.ResponseWriter, r *http.Request) error {
	if id := r.PathValue("id"); id != s.config.Name {
		return refusal(http.StatusNotFound, "model_not_found", "the model here is %q, not %.80q", s.config.Name, id)
	}
	return s.reply(w, http.StatusOK, s.describeModel())
}
