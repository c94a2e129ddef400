package com.example.accounts;

import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

@RestController
class UserController {
    @GetMapping("/user")
    User getUser() {
        return new User("ann", "secret");
    }

    @PostMapping("/echo")
    String echoBody(@RequestBody String body) {
        return body;
    }
}
