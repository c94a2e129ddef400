package io.delayqueue.sample.coupon;

import io.delayqueue.Batch;
import io.delayqueue.GiveUpException;
import io.delayqueue.TypedQueue;
import io.delayqueue.spring.DelayQueueListener;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import lombok.RequiredArgsConstructor;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequiredArgsConstructor
class CouponController {

    private static final int MAX_COUPON_COUNT = 10_000;

    private final JdbcTemplate jdbc;
    private final TypedQueue<Expiry> expiries;

    record Expiry(String couponId) {}

    record CouponCounts(int valid, int expired) {}

    @PostMapping("/coupons")
    @Transactional
    CouponCounts issueCoupons(@RequestParam int count, @RequestParam(defaultValue = "7d") Duration validFor) {
        if (count < 1 || count > MAX_COUPON_COUNT) {
            throw new IllegalArgumentException("count must be 1 to " + MAX_COUPON_COUNT);
        }
        List<Expiry> coupons = Stream.generate(
                        () -> new Expiry(UUID.randomUUID().toString()))
                .limit(count)
                .toList();
        jdbc.batchUpdate("insert into coupons (id, expired) values (?, false)", toSqlArguments(coupons));
        expiries.scheduleAll(coupons, validFor);
        return getCounts();
    }

    @DelayQueueListener("coupon-expiry")
    @Transactional
    void expireCoupons(Batch<Expiry> batch) {
        int[] rowCounts =
                jdbc.batchUpdate("update coupons set expired = true where id = ?", toSqlArguments(batch.payloads()));
        for (int i = 0; i < rowCounts.length; i++) {
            if (rowCounts[i] == 0) {
                batch.fail(i, new GiveUpException("There is no such coupon"));
            }
        }
    }

    @GetMapping("/coupons")
    CouponCounts getCounts() {
        return new CouponCounts(countCoupons(false), countCoupons(true));
    }

    private int countCoupons(boolean expired) {
        return jdbc.queryForList("select count(*) from coupons where expired = ?", Integer.class, expired)
                .get(0);
    }

    private static List<Object[]> toSqlArguments(List<Expiry> coupons) {
        return coupons.stream().map(coupon -> new Object[] {coupon.couponId()}).toList();
    }
}
