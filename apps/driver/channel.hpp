// The driver's link to the program that started it: JSON lines out, and words in.
#pragma once

#include "../undine/stop_signals.hpp"

#include <undine/io/cache/stats_table.hpp>
#include <undine/io/scene/spelling.hpp>

#include <chrono>
#include <condition_variable>
#include <iostream>
#include <mutex>
#include <thread>

#include <unistd.h>

namespace undine::driver {

using Json = detail::OrderedJson;

inline constexpr int protocol_version = 1;

class Channel : public std::enable_shared_from_this<Channel> {
public:
    /// Any thread may call it.
    void send(std::string_view type, const Json& fields = Json::object()) {
        const std::scoped_lock lock(output_);
        write(type, fields);
    }

    void send_event(const Event& event) { send("event", detail::events_json({event})[0]); }

    /// Sends the last message. Nothing that comes in later is answered.
    void finish(std::string_view type, const Json& fields) {
        const std::scoped_lock lock(output_);
        write(type, fields);
        finished_ = true;
    }

    /// The thread cannot be woken from its read, so it is never joined.
    void listen() {
        std::thread([self = shared_from_this()] { self->read_requests(); }).detach();
    }

    /// Asked between two steps of the work. It waits here during a pause.
    bool stop_requested() {
        std::unique_lock lock(requests_);
        const auto stops = [&] { return app::stop_signalled() || stop_; };
        if (pause_ && !stops()) {
            send("paused");
            while (pause_ && !stops()) {
                // A signal's handler cannot notify.
                changed_.wait_for(lock, std::chrono::milliseconds(100));
            }
            send("continued");
        }
        return stops();
    }

private:
    void write(std::string_view type, const Json& fields) const {
        Json message{{"version", protocol_version}, {"type", type}};
        message.update(fields);
        if (!finished_) {
            std::cout << detail::json_text(message, -1) << std::flush;
        }
    }

    void read_requests() {
        std::string line;
        for (char letter = 0;;) {
            const auto count = read(STDIN_FILENO, &letter, 1);
            if (count == 0 || (count < 0 && errno != EINTR)) {
                break;
            }
            if (count > 0 && letter == '\n') {
                obey(detail::trimmed(std::exchange(line, {})));
            } else if (count > 0 && letter != '\r' && line.size() < 100) {
                line += letter;
            }
        }
        // The system closes the pipe when its other end dies, however that happens.
        obey("stop");
    }

    void obey(std::string_view word) {
        constexpr std::array<std::string_view, 4> known{"pause", "continue", "stop", "cancel"};
        if (word == "cancel") {
            const std::scoped_lock lock(output_);
            if (!finished_) {
                write("done", {{"outcome", "cancelled"}});
                std::_Exit(0); // A cache is sound wherever its bake is cut off.
            }
        } else if (std::ranges::count(known, word) > 0) {
            const std::scoped_lock lock(requests_);
            stop_ = stop_ || word == "stop";
            pause_ = word == "pause";
            changed_.notify_all();
        } else if (!word.empty()) {
            send_event({"unknown_request", detail::text("unknown request \"", word, "\"; ",
                                                        detail::suggestion(word, known))});
        }
    }

    std::mutex output_;
    bool finished_ = false;
    std::mutex requests_;
    std::condition_variable changed_;
    bool pause_ = false;
    bool stop_ = false;
};

} // namespace undine::driver
