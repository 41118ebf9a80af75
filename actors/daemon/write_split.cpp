#include "actors/daemon/write_split.hpp"

#include <mutex>

namespace rowmill::actors {

struct ResultGatherer::State {
  State(Reply to, size_t operations) : reply(std::move(to)), waiting(operations) {
    answer.results.resize(operations);
  }

  Reply reply;
  std::mutex mutex;
  size_t waiting;
  wire::Results answer;
  std::optional<Error> reason_to_retry;
};

ResultGatherer::ResultGatherer(Reply reply, size_t operations)
    : state_(std::make_shared<State>(std::move(reply), operations)) {}

storage::ResultsCompletion ResultGatherer::part(std::vector<uint32_t> places) const {
  return [state = state_, places = std::move(places)](const std::optional<Error>& failure,
                                                      std::vector<RowResult> results) {
    const std::lock_guard lock(state->mutex);
    for (size_t index = 0; index < places.size(); ++index) {
      if (failure) {
        state->answer.results[places[index]].applied = false;
        state->answer.failures[places[index]] = {failure->code(), failure->what()};
      } else {
        state->answer.results[places[index]] = std::move(results[index]);
      }
    }
    state->waiting -= places.size();
    if (failure && failure->code() == ErrorCode::unavailable) state->reason_to_retry = failure;
    if (state->waiting > 0) return;
    state->reason_to_retry ? state->reply.fail(*state->reason_to_retry) : state->reply.send(state->answer);
  };
}

}  // namespace rowmill::actors
